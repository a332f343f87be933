// One of several senders: it opens the project, then sends a batch each time it is told to.
const [libraryUrl, from, body] = process.argv.slice(2);
const { openBus, send } = await import(libraryUrl);
const bus = await openBus();

process.on("message", async (count) => {
  for (let sent = 0; sent < count; sent++) await send(bus, { from, to: ["user"], body });
  process.send(count);
});
process.on("disconnect", () => bus.close());
process.send(0);
