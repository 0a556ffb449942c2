// The link's protocol. It brings in ws, msgpackr and Node's HTTP stack, so it is only ever loaded on demand.
import type { Server, Socket } from "node:net";
import { Packr } from "msgpackr/pack";
import { WebSocket, WebSocketServer } from "ws";
import { type Frame, frameSchema, MAX_FRAME_BYTES } from "./frames.ts";

/**
 * A sender's first frames are sent in this header of the handshake. A short-lived command can then write and exit
 * without waiting for an answer, and a listener that is busy or stopped still gets them when it next runs.
 */
const FIRST_FRAMES = "intercom-frames";
const OPTIONS = { perMessageDeflate: false, maxPayload: MAX_FRAME_BYTES } as const;

const packr = new Packr({ useRecords: false });

export function encode(frame: Frame): Buffer {
  return packr.pack(frame);
}

/** A server that is not yet listening. Anything but a valid frame ends the connection that it came on. */
export function createFrameServer(onFrame: (frame: Frame) => void): Server {
  // An `import` of node:http would evaluate all its lazy exports, among them the whole of `fetch`.
  const server = process.getBuiltinModule("node:http").createServer({ maxHeaderSize: 4 * MAX_FRAME_BYTES });
  const upgrader = new WebSocketServer({ ...OPTIONS, noServer: true, clientTracking: false });
  server.on("request", (request) => request.socket.destroy());
  server.on("upgrade", (request, socket, head) => {
    const receive = receiver(onFrame, () => socket.destroy());
    for (const text of request.headersDistinct[FIRST_FRAMES]?.[0]?.split(",") ?? []) {
      receive(Buffer.from(text, "base64"));
    }
    upgrader.handleUpgrade(request, socket, head, (connection) => {
      connection.on("message", receive).on("error", () => socket.destroy());
    });
  });
  return server;
}

/** Starts the handshake on a connected socket. `onWritten` is called once `first` has left this process. */
export function startHandshake(socket: Socket, first: readonly Buffer[], onWritten: () => void): WebSocket {
  return new WebSocket("ws://intercom", {
    ...OPTIONS,
    createConnection: () => socket,
    headers: first.length > 0 ? { [FIRST_FRAMES]: first.map((bytes) => bytes.toString("base64")).join(",") } : {},
    finishRequest: (request) => request.end(onWritten),
  });
}

function receiver(onFrame: (frame: Frame) => void, hangUp: () => void): (data: unknown) => void {
  // A decoder remembers what frames define, so connections don't share one.
  const decoder = new Packr({ useRecords: false, structuredClone: false });
  let trusted = true;
  return (data) => {
    if (!trusted) return;
    const frame = Buffer.isBuffer(data) ? decode(decoder, data) : undefined;
    trusted = frame !== undefined;
    if (frame) onFrame(frame);
    else hangUp();
  };
}

function decode(decoder: Packr, bytes: Buffer): Frame | undefined {
  if (bytes.length > MAX_FRAME_BYTES) return undefined;
  try {
    return frameSchema.safeParse(decoder.unpack(bytes)).data;
  } catch {
    return undefined;
  }
}
