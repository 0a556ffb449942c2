/** Core restarts, and the worker's own start may be fenced. Neither is a reason for it to give up. */
export async function persist(call) {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (error.exitCode !== 3 && error.code !== "fenced") throw error;
      // The pause only spaces the tries.
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }
}
