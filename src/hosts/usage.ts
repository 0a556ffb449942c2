/** What an agent has used. A figure that its host doesn't state is null. */
export interface Usage {
  /** Cached tokens are included. */
  readonly inputTokens: number | null;
  /** The part of the input that was read from the provider's cache. */
  readonly cachedTokens: number | null;
  /** Reasoning is included. */
  readonly outputTokens: number | null;
  /** How much the context holds: the latest call's input and output. Null just after a compaction, and for a team. */
  readonly contextTokens: number | null;
  /** How much it can hold. */
  readonly contextWindow: number | null;
  readonly costUsd: number | null;
  /** The figures that are known to lack something. The true ones may be higher. */
  readonly atLeast: readonly Total[];
}

/** The figures that can be added up. */
export type Total = "inputTokens" | "cachedTokens" | "outputTokens" | "costUsd";
export const TOTALS: readonly Total[] = ["inputTokens", "cachedTokens", "outputTokens", "costUsd"];

/** A conversation's usage so far, with what its reader needs to go on from there. It is stored as JSON. */
export interface Tally {
  readonly usage: Usage;
  readonly position: unknown;
}

export const UNKNOWN_USAGE: Usage = {
  inputTokens: null,
  cachedTokens: null,
  outputTokens: null,
  contextTokens: null,
  contextWindow: null,
  costUsd: null,
  atLeast: [],
};

/** The totals of all the parts, without a context. A part that has used tokens and states no cost leaves the cost short. */
export function sumUsage(parts: readonly Usage[]): Usage {
  const used = parts.filter(({ inputTokens }) => inputTokens !== null);
  const sum = (total: Total): number | null =>
    used.reduce<number | null>((soFar, part) => (part[total] === null ? soFar : (soFar ?? 0) + part[total]), null);
  const isShort = (total: Total): boolean =>
    sum(total) !== null && used.some((part) => part[total] === null || part.atLeast.includes(total));
  const cost = sum("costUsd");
  return {
    ...UNKNOWN_USAGE,
    inputTokens: sum("inputTokens"),
    cachedTokens: sum("cachedTokens"),
    outputTokens: sum("outputTokens"),
    costUsd: cost === null ? null : Number(cost.toFixed(9)),
    atLeast: TOTALS.filter(isShort),
  };
}

/** The totals of `main` and `others`, with the context of `main`. */
export function withOthers(main: Usage, others: readonly Usage[]): Usage {
  return { ...sumUsage([main, ...others]), contextTokens: main.contextTokens, contextWindow: main.contextWindow };
}

/** What a budget counts. */
export function tokensOf({ inputTokens, outputTokens }: Usage): number | null {
  return inputTokens === null ? null : inputTokens + (outputTokens ?? 0);
}

/** One call of a model, as a host's reader has worked it out. */
export interface ModelCall {
  readonly input: number;
  readonly cached: number;
  readonly output: number;
  /** A host gives 0 for a model whose prices it doesn't know, so 0 counts as no statement. */
  readonly costUsd?: number;
}

/** Adds a call to the totals, and leaves the context as it is. */
export function addCall(usage: Usage, { input, cached, output, costUsd }: ModelCall): Usage {
  if (input === 0 && output === 0) return usage;
  const call = { inputTokens: input, cachedTokens: cached, outputTokens: output, costUsd: costUsd || null };
  return withOthers(usage, [{ ...UNKNOWN_USAGE, ...call }]);
}

/** Adds a call of the conversation itself, which also shows how full its context is. A failed call reports nothing. */
export function addTurn(usage: Usage, call: ModelCall): Usage {
  return { ...addCall(usage, call), contextTokens: call.input + call.output || usage.contextTokens };
}
