/** Splits a list so that each batch has at most `most` items, and ends once its items weigh 1. */
export function batchesOf<Item>(
  items: readonly Item[],
  most: number,
  weigh: (item: Item) => number = () => 0,
): Item[][] {
  const batches: Item[][] = [];
  let weight = 0;
  for (const item of items) {
    const batch = batches.at(-1);
    if (batch && batch.length < most && weight < 1) batch.push(item);
    else {
      batches.push([item]);
      weight = 0;
    }
    weight += weigh(item);
  }
  return batches;
}
