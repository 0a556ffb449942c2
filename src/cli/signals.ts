/** npm passes on a Ctrl-C that has already arrived, and a second signal must not cut a clean-up short. */
export function ignoreRepeatedSignals(): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => undefined);
}
