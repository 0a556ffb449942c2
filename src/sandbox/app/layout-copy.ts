import { parse } from "lossless-json";
import { type Client, failedWith } from "./client.ts";
import { type Model, writeModel } from "./model.ts";

const NAME = "herdr-app";

/** The app's copy of the document. It never merges: when another writer came first, its own edit is lost. */
export class LayoutCopy {
  model: Model = { spaces: [] };
  /** False while the stored document doesn't parse. The app then keeps its old model and writes nothing. */
  available = false;
  /** How often the person was shown "Layout changed elsewhere". */
  lostEdits = 0;
  readonly #readModel: (value: unknown) => Model | undefined;
  readonly #showToast: (text: string) => void;
  #version = 0;
  #stored = "";
  #reply = "";
  #touched = false;

  constructor(readModel: (value: unknown) => Model | undefined, showToast: (text: string) => void) {
    this.#readModel = readModel;
    this.#showToast = showToast;
  }

  edit(change: (model: Model) => void): void {
    this.#touched = true;
    change(this.model);
  }

  get hasUnsentEdit(): boolean {
    this.#touched &&= this.available && writeModel(this.model) !== this.#stored;
    return this.#touched;
  }

  /** Saves the model. Returns false if another writer came first. */
  async write(core: Client): Promise<boolean> {
    const text = writeModel(this.model);
    try {
      await core.exchange("doc.set", `{"name":"${NAME}","version":${this.#version},"value":${text}}`);
    } catch (error) {
      if (!failedWith(error, "conflict")) throw error;
      await this.read(core);
      return false;
    }
    this.#version++;
    this.#stored = text;
    this.#reply = "";
    return true;
  }

  /** Reads the stored document. Returns whether it differs from the one last read or written. */
  async read(core: Client): Promise<boolean> {
    const line = await core.exchange("doc.get", `{"name":"${NAME}"}`);
    const reply = line.slice(line.indexOf('"result"'));
    if (reply === this.#reply) return false;
    const { value, version } = (parse(line) as { result: { value: unknown; version: unknown } }).result;
    const isOwnWrite = this.#reply === "" && this.available && Number(version) === this.#version;
    this.#reply = reply;
    if (isOwnWrite) return false;
    if (this.hasUnsentEdit) {
      this.lostEdits++;
      this.#showToast("Layout changed elsewhere");
    }
    const model = this.#readModel(value);
    this.available = model !== undefined;
    this.model = model ?? this.model;
    this.#version = Number(version);
    this.#stored = writeModel(this.model);
    return true;
  }
}
