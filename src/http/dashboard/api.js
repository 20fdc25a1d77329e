// Calls to the daemon.

/** A call that failed. Its `status` is 0 if the daemon did not answer. */
export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/**
 * The address is relative, so that the page works below a proxy's prefix. Empty parameters are left out.
 * @param {string} route
 * @param {Query} [query]
 */
export function address(route, query = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const search = new URLSearchParams(given.map(([key, value]) => [key, String(value)])).toString();
  return `api/v1/${route}${search && "?"}${search}`;
}

/**
 * @param {string} method
 * @param {string} route
 * @param {{query?: Query, body?: object, signal?: AbortSignal}} [options] A body is sent as JSON, unless it is a file.
 */
export async function call(method, route, { query, body, signal } = {}) {
  const response = await fetch(address(route, query), {
    method,
    signal,
    body: body instanceof Blob ? body : JSON.stringify(body),
  }).catch(() => {
    throw new ApiError(0, "the daemon does not answer");
  });
  if (response.ok) return response;
  // A proxy's error is no problem document.
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(response.status, problem.detail ?? `the daemon answered ${response.status}`);
}

/**
 * @param {string} route
 * @param {Query} [query]
 * @param {AbortSignal} [signal] Without one, a reply that the network has lost is given up after a minute.
 */
export const get = async (route, query, signal = AbortSignal.timeout(60000)) =>
  (await call("GET", route, { query, signal })).json();

/**
 * @param {string} route
 * @param {object} [body]
 */
export async function post(route, body) {
  const response = await call("POST", route, { body });
  return response.status === 204 ? null : response.json();
}

/**
 * @param {string} name
 * @returns {Promise<import("./types.js").Taught | undefined>}
 */
export async function objectNamed(name) {
  /** @type {{objects: import("./types.js").Taught[]}} */
  const { objects } = await get("objects", { search: name });
  return objects.find((object) => object.name === name.normalize());
}
