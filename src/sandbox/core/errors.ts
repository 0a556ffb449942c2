const CODES: Readonly<Record<string, number>> = {
  parse_error: -32700,
  invalid_request: -32600,
  unknown_method: -32601,
  invalid_params: -32602,
  internal: -32603,
};

/** An error reply of core's. Clients branch on `kind`. */
export class CoreError extends Error {
  override readonly name = "CoreError";
  readonly kind: string;
  readonly hint: string;

  constructor(kind: string, message: string, hint = "see hc help") {
    super(message);
    this.kind = kind;
    this.hint = hint;
  }

  toWire(): object {
    return { code: CODES[this.kind] ?? -32000, message: this.message, data: { kind: this.kind, hint: this.hint } };
  }
}

export function toCoreError(error: unknown): CoreError {
  return error instanceof CoreError ? error : new CoreError("internal", String(error));
}
