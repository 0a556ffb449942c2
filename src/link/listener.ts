import { once } from "node:events";
import type { Socket } from "node:net";
import type { Runtime } from "../base/runtime.ts";
import type { Frame } from "./frames.ts";
import { socketPaths } from "./sockets.ts";

export interface Listener {
  readonly path: string;
  /** Hangs up on every sender and removes the socket. */
  close(): void;
}

/** Listens at the first path that works, without holding the process open. Undefined if none does. */
export async function openListener(
  runtime: Runtime,
  stateDir: string,
  onFrame: (frame: Frame) => void,
): Promise<Listener | undefined> {
  const { createFrameServer } = await import("./wire.ts");
  for (const path of socketPaths(runtime, stateDir)) {
    const senders = new Set<Socket>();
    const server = createFrameServer(onFrame).unref();
    server.on("connection", (socket) => {
      senders.add(socket.unref().once("close", () => senders.delete(socket)));
    });
    try {
      await once(server.listen({ path, exclusive: true }), "listening");
    } catch {
      continue; // Some file systems hold no sockets, and an agent's sandbox may forbid them.
    }
    server.on("error", () => undefined); // A connection that can't be accepted costs only its own signals.
    return {
      path,
      close() {
        server.close();
        for (const socket of senders) socket.destroy();
      },
    };
  }
  return undefined;
}
