// A model's reply number n has 1000n tokens of input, 100n of them cached, and 10n of output.

export const piReply = (n: number, cost = 0.01 * n) => ({
  type: "message",
  message: {
    role: "assistant",
    usage: { input: 850 * n, cacheRead: 100 * n, cacheWrite: 50 * n, output: 10 * n, cost: { total: cost } },
  },
});

/** A `stale` line was written before its stream ended. */
export const claudeReply = (n: number, { stale = false } = {}) => ({
  type: "assistant",
  message: {
    id: `msg_${n}`,
    stop_reason: stale ? null : "end_turn",
    usage: {
      input_tokens: 850 * n,
      cache_read_input_tokens: 100 * n,
      cache_creation_input_tokens: 50 * n,
      output_tokens: stale ? 1 : 10 * n,
    },
  },
});
