/** What a conversation has left on disk. A purge's listing, its deletions and its report of what remains all use this. */
export interface Footprint {
  /** What exists now and is this conversation's alone, in the order of deletion. */
  readonly owned: readonly OwnedPath[];
  /** Set while a store of many conversations holds this one, which only the agent's own program may delete from it. */
  readonly stored?: StoredConversation | undefined;
  /** The processes that the agent's own records name. */
  readonly holders: readonly Holder[];
  /** The folders in which the id may appear in other names. */
  readonly folders: readonly string[];
  /** Files that serve many conversations, and may mention this one. */
  readonly shared: readonly string[];
  /** What the user should know about the text that a purge can't delete. */
  readonly notes?: readonly string[];
}

export interface StoredConversation {
  /** Stands for it in a list of paths. */
  readonly shownAs: string;
  /** What makes the agent's program delete it. */
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

export interface OwnedPath {
  readonly path: string;
  /** Shown in place of a path whose name is itself a secret. */
  readonly shownAs?: string;
  /** The file inside this folder that proves it ours, and so is deleted last. */
  readonly evidence?: string;
}

/** A process that has the conversation open, or that can't be shown not to. */
export interface Holder {
  readonly pid: number;
  readonly reason: string;
}
