// The part of OpenCode's plugin interface that Intercom uses.

export interface Model {
  readonly providerID: string;
  readonly modelID: string;
}

export interface Session {
  readonly id: string;
  readonly directory: string;
  readonly parentID?: string;
  readonly agent?: string;
  readonly time: { readonly updated: number };
}

/** A call that fails resolves without `data`. */
type Call<Request, Data = unknown> = (request: Request) => Promise<{ readonly data?: Data }>;
type OfSession = { readonly path: { readonly id: string } };

export interface OpencodeClient {
  readonly session: {
    readonly create: Call<{ body: object }, Session>;
    readonly get: Call<OfSession, Session>;
    readonly list: Call<object, readonly Session[]>;
    readonly promptAsync: Call<OfSession & { body: object }>;
    readonly abort: Call<OfSession>;
  };
  readonly tui: { readonly publish: Call<{ body: { type: string; properties: object } }> };
  readonly mcp: {
    readonly status: Call<object, Record<string, { status: string }>>;
    readonly connect: Call<{ path: { name: string } }>;
  };
  readonly postSessionIdPermissionsPermissionId: Call<{
    path: { id: string; permissionID: string };
    body: { response: "once" | "reject" };
  }>;
}

export interface PluginInput {
  readonly client: OpencodeClient;
  /** OpenCode runs a plugin once for each folder that it works in. */
  readonly directory: string;
}

export interface UserMessage {
  readonly id: string;
  readonly sessionID: string;
  readonly agent: string;
  readonly model: Model & { readonly variant?: string };
}

export interface Part {
  readonly type: string;
  readonly text?: string;
  readonly synthetic?: boolean;
  readonly metadata?: { readonly intercom?: boolean };
}

export interface PluginHooks {
  config?(config: { mcp?: Record<string, unknown> }): Promise<void>;
  event?(input: { event: { type: string; properties: unknown } }): Promise<void>;
  /** If it throws, the prompt is dropped. */
  "chat.message"?(input: unknown, output: { message: UserMessage; parts: readonly Part[] }): Promise<void>;
  "experimental.chat.system.transform"?(input: { sessionID?: string; model: unknown }): Promise<void>;
  dispose?(): Promise<void>;
}
