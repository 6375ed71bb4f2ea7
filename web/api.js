// The REST API. The token is kept for this tab alone.

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

// A snapshot id has more digits than a number keeps, so long integers are read as text.
function parse(text) {
  const literal = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
  return JSON.parse(text.replace(literal, (it) => (/^-?\d{16,}$/.test(it) ? `"${it}"` : it)));
}

function detailOf(response, text) {
  try {
    const problem = parse(text);
    return problem.detail ?? problem.title;
  } catch {
    return `The server answered ${response.status}.`;
  }
}

/** The path is relative, so that a proxy may serve the dashboard below any prefix. */
export async function call(method, path, body, headers = {}) {
  let response, text;
  try {
    response = await fetch(`v1/${path}`, {
      method,
      headers: {
        Authorization: `Bearer ${token.get()}`,
        ...(body && { "Content-Type": "application/json" }),
        ...headers,
      },
      body: body && JSON.stringify(body),
    });
    text = await response.text();
  } catch {
    throw new ApiError(0, "The server cannot be reached.");
  }
  if (response.status === 401) window.dispatchEvent(new Event("unauthorized"));
  if (!response.ok) throw new ApiError(response.status, detailOf(response, text));
  return text ? parse(text) : null;
}

export const get = (path) => call("GET", path);

export const submit = (path, body) => call("POST", path, body, { Prefer: "respond-async" });

export const NO_SCHEMA = "-";

export const pathOf = (table) =>
  [table.catalog, table.schema || NO_SCHEMA, table.name].map(encodeURIComponent).join("/");

export const isActive = (job) => job.state === "queued" || job.state === "running";

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
