// The simulation can't afford the 3 s that a list waits for a stalled machine, so it moves the clock instead.
const realNow = performance.now.bind(performance);
let skippedMs = 0;
performance.now = () => realNow() + skippedMs;

export function skipAhead(ms: number): void {
  skippedMs += ms;
}
