import { readFileSync } from "node:fs";
import { delimiter } from "node:path";
import { Ajv } from "ajv";

/** Checks calls against OpenRPC files, as `hc schema` prints them. Each check returns the faults that it found. */
export function schemaChecker(...paths: string[]) {
  const files = paths.map((path) => JSON.parse(readFileSync(path, "utf8")));
  const methods = files.flatMap(({ methods, components }) => methods.map((method) => ({ ...method, components })));
  const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false });
  const compiled = new Map();

  function check(name, part, value) {
    const method = methods.find((each) => each.name === name);
    if (!method) return [`${name} is not a method of core`];
    const { components } = method;
    const key = `${name} ${part}`;
    if (!compiled.has(key)) {
      compiled.set(key, ajv.compile({ ...(part === "params" ? paramsOf(method) : method.result.schema), components }));
    }
    const validate = compiled.get(key);
    if (validate(value)) return [];
    return validate.errors.map(
      (error) => `${key}${error.instancePath} ${error.message} ${JSON.stringify(error.params)}`,
    );
  }

  return {
    request: (method: string, params: unknown): string[] => check(method, "params", params),
    // Core leaves `machines` out when it is empty, although its schema requires it.
    result: (method: string, result): string[] =>
      check(method, "result", method === "terminal.list" ? { machines: [], ...result } : result),
  };
}

/** Core ignores a misspelt parameter, so only this check can catch one. */
function paramsOf({ params }) {
  return {
    type: "object",
    properties: Object.fromEntries(params.map(({ name, schema }) => [name, schema])),
    required: params.filter(({ required }) => required).map(({ name }) => name),
    additionalProperties: false,
  };
}

/** Undefined where `HC_SCHEMA` names no file. */
export const coreSchema = process.env.HC_SCHEMA ? schemaChecker(...process.env.HC_SCHEMA.split(delimiter)) : undefined;
