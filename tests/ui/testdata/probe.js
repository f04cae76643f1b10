// Runs before the page's own scripts, and gives the tests what they need to watch it.
addEventListener("securitypolicyviolation", (event) => reportError(new Error(`CSP: ${event.violatedDirective}`)));

globalThis.probe = { busy: 0, requests: [], clicks: 0, hurry() {} };

{
  // A request counts as busy until the page has had its turn with the answer.
  const realTimeout = setTimeout;
  function counted(promise) {
    probe.busy++;
    return promise.finally(() => realTimeout(() => probe.busy--));
  }
  const realFetch = fetch;
  globalThis.fetch = (url, how) => {
    probe.requests.push(`${how?.method} ${url}`);
    return counted(realFetch(url, how));
  };
  const realText = Response.prototype.text;
  Response.prototype.text = function () {
    return counted(realText.call(this));
  };
}

addEventListener("click", () => probe.clicks++, { capture: true });
addEventListener("pageshow", (event) => {
  if (event.persisted) sessionStorage.restored = Number(sessionStorage.restored ?? 0) + 1;
});

probe.centre = (selector) => {
  const box = document.querySelector(selector).getClientRects()[0];
  return [box.x + box.width / 2, box.y + box.height / 2];
};

// aim scrolls to an element if it must, and returns a point at which a click would reach it.
probe.aim = (selector) => {
  const target = document.querySelector(selector);
  if (!target?.checkVisibility()) throw new Error(`${selector} is not shown`);
  if (probe.busy > 0) throw new Error("an answer may yet move the page");
  const reached = () => target.contains(document.elementFromPoint(...probe.centre(selector)));
  if (!reached()) target.scrollIntoView({ block: "center" });
  if (!reached()) throw new Error(`${selector} is covered`);
  return probe.centre(selector);
};

// layoutFaults lists what makes the page scroll sideways, and long text that is squeezed into a sliver.
probe.layoutFaults = (width) => {
  const name = (element) => `${element.localName}#${element.id}.${element.className}`;
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
  const wide = shown("html, #table, dialog").filter((element) => element.scrollWidth > Math.min(width, element.clientWidth));
  const squeezed = shown(".text").filter((element) => element.textContent.length > 30 && element.getBoundingClientRect().width < 110);
  const spills = (element) => element.scrollWidth > element.clientWidth + 1 && getComputedStyle(element).overflowX === "visible";
  if (wide.length > 0) wide.push(...shown("body *").filter(spills).slice(-12)); // to name the cause
  return [...wide.map((element) => `${name(element)} is ${element.scrollWidth} px wide`), ...squeezed.map((element) => `${name(element)} is too narrow`)];
};

// traces is all that a person at this tab could find, on the screen or behind it.
probe.traces = () => JSON.stringify([
  document.documentElement.outerHTML,
  [...document.querySelectorAll("input")].map((input) => input.value),
  decodeURIComponent(location.href),
  history.state,
  { ...sessionStorage },
  { ...localStorage },
  document.cookie,
]);
