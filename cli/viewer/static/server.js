// Asking the server.

/** The response, or an error with the server's own words. */
export async function request(path, options) {
  const response = await fetch(path, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const get = async (path, signal) => (await request(path, { signal })).json();

export const post = async (path, body, signal) => (await request(path, { method: "POST", body, signal })).json();

export const getBytes = async (path, signal) => (await request(path, { signal })).arrayBuffer();

/** Where these ids lie on the sheet, and the GeoJSON of those that are no regions. */
export async function locate(ids, signal) {
  const { places: flat, shapes } = await post("api/places", Int32Array.from(ids), signal);
  const places = [];
  for (let at = 0; at < flat.length; at += 7) {
    const [id, y, x, top, left, bottom, right] = flat.slice(at, at + 7);
    places.push({ id, y, x, top, left, bottom, right, shape: shapes[id] && JSON.parse(shapes[id]) });
  }
  return places;
}

/** For work of which only the latest matters: starting it again cancels the one before, which then ends quietly. */
export class Latest {
  #controller;

  async run(work) {
    this.cancel();
    const { signal } = (this.#controller = new AbortController());
    try {
      await work(signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  cancel() {
    this.#controller?.abort();
  }
}
