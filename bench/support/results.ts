export interface Result {
  readonly work: string;
  readonly unit: "ms" | "/s" | "MB" | "% of a core" | "";
  readonly samples: readonly number[];
  readonly baseline?: { readonly name: string; readonly samples: readonly number[] };
  readonly target?: Target;
}

/** A bound on the median, which may depend on the baseline's. */
export interface Target {
  readonly text: string;
  holds(median: number, baseline: number): boolean;
}

export const HEADING = [
  "| Line | Work | Median | p99 | Baseline | Median | p99 | Ratio | Target | Holds |",
  "|---|---|--:|--:|---|--:|--:|--:|---|---|",
].join("\n");

export function atMostTimes(factor: number): Target {
  return { text: `≤ ${factor}×`, holds: (median, baseline) => median <= factor * baseline };
}

export function under(limit: number, unit: string): Target {
  return { text: `< ${limit}${unit}`, holds: (median) => median < limit };
}

export function rowOf(line: string, { work, unit, samples, baseline, target }: Result): string {
  const show = (value: number): string =>
    `${Number(value.toPrecision(3)).toLocaleString("en")}${/^\w/.test(unit) ? " " : ""}${unit}`;
  // The bad end of a rate is its low one.
  const figures = (values: readonly number[]): string[] => [
    show(quantile(values, 0.5)),
    values.length > 1 ? show(quantile(values, unit === "/s" ? 0.01 : 0.99)) : "",
  ];
  const [median, base] = [quantile(samples, 0.5), quantile(baseline?.samples ?? [], 0.5)];
  const compared = baseline
    ? [baseline.name, ...figures(baseline.samples), `${(median / base).toFixed(2)}×`]
    : ["", "", "", ""];
  const verdict = target ? [target.text, target.holds(median, base) ? "yes" : "**no**"] : ["", ""];
  return `| ${[line, work, ...figures(samples), ...compared, ...verdict].join(" | ")} |`;
}

/** By nearest rank, so with fewer than 100 samples the 99th percentile is the worst. */
function quantile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? Number.NaN;
}

/** Takes samples of each kind in turn, so that all meet the same noise. The warm-up rounds are dropped. */
export async function interleave<Name extends string>(
  { rounds, warmUp }: { readonly rounds: number; readonly warmUp: number },
  kinds: Readonly<Record<Name, (round: number) => Promise<number>>>,
): Promise<Record<Name, number[]>> {
  const entries = Object.entries<(round: number) => Promise<number>>(kinds).map(([name, take]) => ({ name, take }));
  const samples = new Map(entries.map(({ name }): [string, number[]] => [name, []]));
  for (let round = 0; round < warmUp + rounds; round++) {
    for (const { name, take } of entries) {
      const sample = await take(round);
      if (round >= warmUp) samples.get(name)?.push(sample);
    }
  }
  return Object.fromEntries(samples) as Record<Name, number[]>;
}

/** Milliseconds on a clock that all processes of the machine share. */
export function now(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

export async function timed(work: () => unknown): Promise<number> {
  const start = now();
  await work();
  return now() - start;
}
