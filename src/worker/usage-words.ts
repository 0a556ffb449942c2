import type { Total, Usage } from "../hosts/usage.ts";

/** Such as `1.2M in (900k cached), 14k out, $3.10, context 41% full`. Undefined if nothing is known. */
export function describeUsage(usage: Usage): string | undefined {
  const { inputTokens, cachedTokens, outputTokens, costUsd, contextTokens } = usage;
  if (inputTokens === null) return undefined;
  const bound = (total: Total): string => (usage.atLeast.includes(total) ? "at least " : "");
  const fill = contextFill(usage);
  return [
    `${bound("inputTokens")}${formatTokens(inputTokens)} in${cachedTokens ? ` (${formatTokens(cachedTokens)} cached)` : ""}`,
    outputTokens !== null && `${bound("outputTokens")}${formatTokens(outputTokens)} out`,
    costUsd !== null && `${bound("costUsd")}${formatCost(costUsd)}`,
    contextTokens !== null && `context ${fill === null ? formatTokens(contextTokens) : `${fill}% full`}`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** In percent. */
export function contextFill({ contextTokens, contextWindow }: Usage): number | null {
  return contextTokens === null || !contextWindow ? null : Math.round((100 * contextTokens) / contextWindow);
}

/** At most four characters, up to a trillion: `950`, `9.5k`, `950k`, `1.2M`. Intl would make every command load ICU. */
export function formatTokens(count: number): string {
  const [unit, size] = count < 999_500 ? ["k", 1e3] : count < 999_500_000 ? ["M", 1e6] : ["G", 1e9];
  return count < 1000 ? String(count) : `${(count / size).toFixed(count / size < 9.95 ? 1 : 0)}${unit}`;
}

export function formatCost(usd: number): string {
  return `$${usd < 0.01 ? usd.toFixed(4) : usd.toFixed(2)}`;
}
