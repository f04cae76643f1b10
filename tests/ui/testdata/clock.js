// Stops the live page's clocks, so that a slow machine cannot make its data late, and lets the tests move them.
if (location.pathname.endsWith("/ui")) {
  const start = Date.now();
  const timers = new Map();
  let elapsed = 0;
  let slept = 0;
  let lastId = 0;

  const add = (run, ms, traits) => timers.set(++lastId, { run, ms, due: elapsed + ms, ...traits }) && lastId;
  performance.now = () => elapsed;
  Date.now = () => start + elapsed + slept;
  globalThis.setTimeout = (run, ms) => add(run, ms);
  globalThis.setInterval = (run, ms) => add(run, ms, { repeats: true });
  globalThis.clearTimeout = (id) => timers.delete(id);
  AbortSignal.timeout = (ms) => {
    const controller = new AbortController();
    add(() => controller.abort(), ms, { isTimeout: true });
    return controller.signal;
  };

  const fire = (wanted) => {
    for (const [id, timer] of [...timers]) {
      if (!timers.has(id) || !wanted(timer)) continue;
      if (timer.repeats) timer.due = elapsed + timer.ms;
      else timers.delete(id);
      timer.run();
    }
  };

  // hurry ends every pause now. No time passes, and no request times out.
  probe.hurry = () => fire((timer) => !timer.isTimeout);
  probe.advance = (ms) => {
    elapsed += ms;
    fire((timer) => timer.due <= elapsed);
  };
  // While a machine sleeps, only its wall clock runs.
  probe.sleep = (ms) => (slept += ms);
  probe.hide = (hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  };
}
