// Writes out an entry point's types as the compiler resolves them. The text imports nothing, so it needs no other
// package, and it doesn't change when a type is renamed or moved inside src/.
import { isParameterDeclaration } from "typescript/ast/is";
import {
  API,
  type Checker,
  type Signature,
  SignatureKind,
  SymbolFlags,
  type Symbol as TsSymbol,
  type Type,
} from "typescript/sync";

export interface Options {
  readonly tsconfig: string;
  readonly comments: boolean;
}

/** The declarations of everything that the file exports. Whatever is tagged `@internal` is left out. */
export function declarationsOf(entry: string, { tsconfig, comments }: Options): string {
  const api = new API();
  try {
    const project = api.createSnapshot({ openProjects: [tsconfig] }).getConfiguredProject(tsconfig);
    const file = project?.program.getSourceFile(entry);
    const module = file && project?.checker.getSymbolAtLocation(file);
    if (!project || !module) throw new Error(`${entry} is not a module of ${tsconfig}.`);
    return new Printer(project.checker, comments).module(module);
  } finally {
    api.close();
  }
}

class Printer {
  readonly #checker: Checker;
  readonly #comments: boolean;
  /** The types that are written by name: the exported ones, and any that contains itself. All others are spelt out. */
  readonly #names = new Map<Type, string>();
  readonly #recursive: Type[] = [];
  readonly #inProgress = new Set<Type>();

  constructor(checker: Checker, comments: boolean) {
    this.#checker = checker;
    this.#comments = comments;
  }

  module(module: TsSymbol): string {
    const checker = this.#checker;
    const exported = checker
      .getExportsOfModule(module)
      .map((symbol) => (symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol))
      .filter((symbol) => !this.#isInternal(symbol))
      .sort(byName);
    for (const symbol of exported) {
      if (symbol.flags & SymbolFlags.Type) this.#names.set(checker.getDeclaredTypeOfSymbol(symbol), symbol.name);
    }
    const declarations = exported.map((symbol) => `${this.#comment(symbol)}export ${this.#declaration(symbol)}`);
    for (const type of this.#recursive) declarations.push(`type ${this.#names.get(type)} = ${this.#spell(type)};`);
    // Without the empty export, a declaration file exports every name in it.
    return `${[...declarations, "export {};"].join("\n\n")}\n`;
  }

  #declaration(symbol: TsSymbol): string {
    const { name, flags } = symbol;
    const value = (): Type => this.#checker.getTypeOfSymbol(symbol);
    if (flags & SymbolFlags.Function) return `declare function ${name}${this.#calls(value()).join("")};`;
    if (!(flags & SymbolFlags.Type)) return `declare const ${name}: ${this.#type(value())};`;
    const type = this.#checker.getDeclaredTypeOfSymbol(symbol);
    if (flags & SymbolFlags.Interface) return `interface ${name} ${block(this.#members(type))}`;
    if (flags & SymbolFlags.TypeAlias) return `type ${name} = ${this.#spell(type)};`;
    const base = type.getBaseTypes()?.map((parent) => ` extends ${this.#type(parent)}`) ?? [];
    const constructors = value()
      .getConstructSignatures()
      .map((signature) => `constructor${this.#parameters(signature)};`);
    return `declare class ${name}${base.join("")} ${block([...constructors, ...this.#members(type)])}`;
  }

  #type(type: Type): string {
    if (this.#inProgress.has(type) && !this.#names.has(type)) {
      this.#names.set(type, (type.getAliasSymbol() ?? type.getSymbol())?.name ?? `Recursive${this.#recursive.length}`);
      this.#recursive.push(type);
    }
    const name = this.#names.get(type);
    if (name) return name;
    this.#inProgress.add(type);
    const spelt = this.#spell(type);
    this.#inProgress.delete(type);
    return this.#names.get(type) ?? spelt;
  }

  #spell(type: Type): string {
    const checker = this.#checker;
    if (type.isUnionType()) return this.#union(type.getTypes());
    if (!type.isObjectType() && !type.isIntersectionType()) return checker.typeToString(type);
    const typeArguments = (): string[] =>
      type.isTypeReference() ? checker.getTypeArguments(type).map((argument) => this.#type(argument)) : [];
    if (type.isTupleType()) return `${type.getTarget().readonly ? "readonly " : ""}[${typeArguments().join(", ")}]`;
    const symbol = type.getSymbol();
    if (symbol && symbol.flags & SymbolFlags.Interface && isBuiltIn(symbol)) {
      return `${symbol.name}${angled(typeArguments())}`;
    }
    const members = this.#members(type);
    const [call, ...overloads] = type.getCallSignatures();
    if (call && overloads.length + members.length === 0) return `(${this.#signature(call, " =>")})`;
    return block([...this.#calls(type).map((signature) => `${signature};`), ...members]);
  }

  #union(types: readonly Type[]): string {
    const parts = types.filter((type) => !this.#isInternal(type.getSymbol())).map((type) => this.#type(type));
    const isBoolean = parts.includes("true") && parts.includes("false");
    const merged = parts.map((part) => (isBoolean && (part === "true" || part === "false") ? "boolean" : part));
    return [...new Set(merged)].sort().join(" | ");
  }

  #members(type: Type): string[] {
    const checker = this.#checker;
    const properties = checker
      .getPropertiesOfType(type)
      .filter((symbol) => !isBuiltIn(symbol) && !this.#isInternal(symbol) && !symbol.name.startsWith("#"))
      .sort(byName)
      .map((symbol) => `${this.#comment(symbol)}${this.#property(symbol)};`);
    const indexes = checker
      .getIndexInfosOfType(type)
      .map(
        ({ isReadonly, keyType, valueType }) =>
          `${isReadonly ? "readonly " : ""}[key: ${this.#type(keyType)}]: ${this.#type(valueType)};`,
      );
    return [...properties, ...indexes];
  }

  #property(symbol: TsSymbol): string {
    const type = this.#checker.getTypeOfSymbol(symbol);
    const name = /^\w+$/.test(symbol.name) ? symbol.name : JSON.stringify(symbol.name);
    const key = symbol.flags & SymbolFlags.Optional ? `${name}?` : name;
    if (symbol.flags & SymbolFlags.Method) {
      return this.#calls(type.getNonNullableType())
        .map((signature) => key + signature)
        .join(";\n");
    }
    return `${this.#checker.isReadonlySymbol(symbol) ? "readonly " : ""}${key}: ${this.#type(type)}`;
  }

  #calls(type: Type): string[] {
    return this.#checker.getSignaturesOfType(type, SignatureKind.Call).map((call) => this.#signature(call, ":"));
  }

  #signature(signature: Signature, arrow: string): string {
    const generics = signature.getTypeParameters().map((parameter) => {
      const fallback = this.#checker.getDefaultFromTypeParameter(parameter);
      return `${this.#type(parameter)}${fallback ? ` = ${this.#type(fallback)}` : ""}`;
    });
    const result = this.#type(this.#checker.getReturnTypeOfSignature(signature));
    return `${angled(generics)}${this.#parameters(signature)}${arrow} ${result}`;
  }

  #parameters(signature: Signature): string {
    const parameters = signature.getParameters().map((symbol, index, all) => {
      const type = this.#checker.getTypeOfSymbol(symbol);
      // A destructured parameter has no name of its own.
      const name = symbol.name.startsWith("__") ? "options" : symbol.name;
      if (signature.hasRestParameter && index === all.length - 1) return `...${name}: ${this.#type(type)}`;
      return `${name}${isOptionalParameter(symbol) ? "?" : ""}: ${this.#type(type)}`;
    });
    return `(${parameters.join(", ")})`;
  }

  #comment(symbol: TsSymbol): string {
    const text = this.#comments ? symbol.getDocumentationComment(this.#checker) : "";
    return text && `/** ${text.replaceAll("\n", " ")} */\n`;
  }

  #isInternal(symbol: TsSymbol | undefined): boolean {
    return symbol?.getJsDocTags(this.#checker).some(({ name }) => name === "internal") ?? false;
  }
}

/** Declared by JavaScript or by Node, so that every user has it. */
function isBuiltIn({ declarations }: TsSymbol): boolean {
  return declarations.some(({ path }) => /\/lib\.[\w.]+\.d\.ts$|\/@types\/node\//.test(path));
}

function isOptionalParameter({ valueDeclaration }: TsSymbol): boolean {
  const node = valueDeclaration?.resolve();
  return node !== undefined && isParameterDeclaration(node) && !!(node.questionToken ?? node.initializer);
}

function block(members: readonly string[]): string {
  return members.length > 0 ? `{\n  ${members.join("\n").replaceAll("\n", "\n  ")}\n}` : "{}";
}

function angled(types: readonly string[]): string {
  return types.length > 0 ? `<${types.join(", ")}>` : "";
}

function byName(first: TsSymbol, second: TsSymbol): number {
  return first.name < second.name ? -1 : 1;
}
