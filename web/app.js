// The frame: the theme, signing in, and which page the address names.

import { get, token } from "./api.js";
import { html, show } from "./dom.js";
import { jobsPage } from "./jobs.js";
import { lakePage } from "./lake.js";
import { signInPage } from "./sign-in.js";
import { tablePage } from "./table.js";
import { empty, failure } from "./widgets.js";

const main = document.querySelector("main");
const navigation = document.querySelector("nav");
const themeButton = document.getElementById("theme");
const signOutButton = document.getElementById("sign-out");
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

let session = null;
let currentPage = new AbortController();

const otherTheme = () => (document.documentElement.dataset.theme === "dark" ? "light" : "dark");

function applyTheme() {
  const usual = systemIsDark.matches ? "dark" : "light";
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? usual;
  themeButton.textContent = otherTheme() === "dark" ? "Dark theme" : "Light theme";
}

function present(content) {
  show(main, content);
  navigation.hidden = signOutButton.hidden = !session;
  document.getElementById("user").textContent = session
    ? session.name + (session.readOnly ? " (read-only)" : "")
    : "";
  for (const link of navigation.children) {
    link.ariaCurrent = link.hash === (location.hash || "#/") ? "page" : null;
  }
  const heading = main.querySelector("h1")?.textContent;
  document.title = heading ? `${heading} · lakepack` : "lakepack";
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function signOut(reason) {
  token.forget();
  session = null;
  currentPage.abort();
  document.querySelector("dialog")?.remove();
  present(signInPage(reason, route));
}

function choosePage(context) {
  const [page, ...parts] = location.hash.slice(2).split("/").map(decodeURIComponent);
  if (page === "") return lakePage(context);
  if (page === "jobs") return jobsPage(context);
  if (page === "tables" && parts.length === 3) {
    return tablePage(context, { catalog: parts[0], schema: parts[1], name: parts[2] });
  }
  return empty("There is no such page", html("a", { href: "#/" }, "Go to the lake"));
}

// A signed-in link carries its token after the #, which no server or proxy sees.
function takeTokenFromLink() {
  if (location.hash.startsWith("#token=")) {
    token.set(location.hash.slice("#token=".length));
    session = null;
    history.replaceState(null, "", "#/");
  }
}

async function route() {
  takeTokenFromLink();
  if (!token.get()) return signOut();
  currentPage.abort();
  currentPage = new AbortController();
  const { signal } = currentPage;
  try {
    session ??= await get("session");
    if (!signal.aborted) present(choosePage({ session, signal }));
  } catch (error) {
    if (!signal.aborted) present(failure("The dashboard could not be opened", error, route));
  }
}

themeButton.addEventListener("click", () => {
  localStorage.setItem("theme", otherTheme());
  applyTheme();
});
signOutButton.addEventListener("click", () => signOut());
systemIsDark.addEventListener("change", applyTheme);
window.addEventListener("hashchange", route);
window.addEventListener("unauthorized", () => {
  if (token.get()) signOut("That token is wrong, or has been revoked.");
});
applyTheme();
route();
