import * as z from "zod/mini";

/** Only Intercom's own code sets `details`, so no text can pass for a receipt. */
const details = z.object({ intercomMail: z.array(z.string()) });
const carrier = z.union([
  z.object({ type: z.literal("custom_message"), details }),
  z.object({ type: z.literal("message"), message: z.object({ role: z.literal("toolResult"), details }) }),
]);

/** The ids of the mail in a transcript's entries, whether it was delivered unasked or in a tool's result. */
export function mailIn(entries: readonly unknown[]): Set<string> {
  return new Set(
    entries.flatMap((entry) => {
      const { data } = carrier.safeParse(entry);
      return data ? (data.type === "message" ? data.message : data).details.intercomMail : [];
    }),
  );
}
