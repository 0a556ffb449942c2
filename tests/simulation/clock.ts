// The simulation can't afford the 3 s that a list waits for a stalled machine, so it moves the clock instead.
const realUptime = process.uptime;
let skippedMs = 0;
process.uptime = () => realUptime() + skippedMs / 1000;

export function skipAhead(ms: number): void {
  skippedMs += ms;
}
