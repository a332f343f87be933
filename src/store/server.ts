/** Where a project lives on NATS, as the root's settings record it. */
export interface ServerSettings {
  url: string;
  /** Names the project's streams and subjects. */
  namespace: string;
}

/** A URL without the user, password or token that it may hold. */
export function redactUrl(url: string): string {
  return url.replace(/(^|\/\/|,)[^/,]*@/g, "$1");
}
