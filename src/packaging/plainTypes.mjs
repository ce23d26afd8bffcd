/**
 * Writes a module's exported types out in full, with their doc comments. A bundler of declarations copies
 * `typeof Options.Encoded` together with its Schema of Effect 3; only the compiler can tell what it comes to.
 * @module
 */
import ts from "typescript"

const { ObjectFlags, SymbolFlags, TypeFlags } = ts

/** Declarations of the types that `file` exports, which refer only to each other, to globals and to Effect 4. */
export const writeOutTypes = (file) => {
  const { options } = ts.parseJsonConfigFileContent(
    ts.readConfigFile("tsconfig.json", ts.sys.readFile).config,
    ts.sys,
    "."
  )
  const program = ts.createProgram([file], options)
  const checker = program.getTypeChecker()
  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))).map((alias) => {
    const symbol = alias.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias
    return { name: alias.name, symbol, type: checker.getDeclaredTypeOfSymbol(symbol) }
  })
  const names = new Map(exported.map(({ type, name }) => [type, name]))
  const imports = new Set()

  /** Where a Schema shares its name with a type, the type's own comment comes first. */
  const docOf = ({ declarations = [] }) => {
    const own = declarations.find((node) => !ts.isVariableDeclaration(node) && node.jsDoc)
    const node = own ?? declarations.find(ts.isVariableDeclaration)?.parent.parent
    return node?.jsDoc ? `${node.jsDoc.at(-1).getText()}\n` : ""
  }

  const union = (type, at) => {
    // An optional member has an `undefined` of its own, which its question mark already says.
    let members = type.types.filter(
      (each) => !(each.flags & TypeFlags.Undefined) || each === checker.getUndefinedType()
    )
    const parts = []
    for (const [known, name] of [...names, [checker.getBooleanType(), "boolean"]]) {
      if (known === type || !known.isUnion() || !known.types.every((each) => members.includes(each))) continue
      members = members.filter((each) => !known.types.includes(each))
      parts.push(name)
    }
    const isAlone = parts.length + members.length === 1
    const written = members.map((each) =>
      isAlone || each.getCallSignatures().length === 0 ? write(each, at) : `(${write(each, at)})`
    )
    return [...new Set([...parts, ...written])].sort((a, b) => (a === "undefined") - (b === "undefined")).join(" | ")
  }

  const signature = (called, at) => {
    if (called.typeParameters) throw new Error(`${at} is generic. Declare it in the adapter.`)
    const parameters = called.parameters.flatMap((parameter) => {
      const [type, node] = [checker.getTypeOfSymbol(parameter), parameter.valueDeclaration]
      // A destructured parameter has no name of its own.
      const name = parameter.name.startsWith("__") ? "options" : parameter.name
      if (!node.dotDotDotToken) return `${name}${checker.isOptionalParameter(node) ? "?" : ""}: ${write(type, at)}`
      if (!checker.isTupleType(type)) return `...${name}: ${write(type, at)}`
      return checker.getTypeArguments(type).map((each, index) => {
        const mark = type.target.elementFlags[index] & ts.ElementFlags.Optional ? "?" : ""
        return `${name}${index || ""}${mark}: ${write(each, at)}`
      })
    })
    return `(${parameters.join(", ")}) => ${write(called.getReturnType(), at)}`
  }

  const object = (type, at) => {
    // The compiler orders inferred members by what it happened to check first.
    const sorted = checker.getPropertiesOfType(type).toSorted((left, right) => (left.name < right.name ? -1 : 1))
    const members = sorted.map((member) => {
      const [place, mark] = [`${at}.${member.name}`, member.flags & SymbolFlags.Optional ? "?" : ""]
      if (member.name.startsWith("__@"))
        throw new Error(`${place} has a symbol for its key. Declare it in the adapter.`)
      const key = /^\w+$/.test(member.name) ? member.name : JSON.stringify(member.name)
      return `${docOf(member)}readonly ${key}${mark}: ${write(checker.getTypeOfSymbol(member), place)}`
    })
    const indexes = checker
      .getIndexInfosOfType(type)
      .map((index) => `readonly [key: ${write(index.keyType, at)}]: ${write(index.type, at)}`)
    return `{\n${[...members, ...indexes].join("\n")}\n}`
  }

  /** A class or interface that is not this project's keeps its name. */
  const foreign = (type, at) => {
    if (!(type.symbol?.flags & (SymbolFlags.Class | SymbolFlags.Interface))) return undefined
    const source = type.symbol.declarations[0].getSourceFile()
    if (!source.fileName.includes("/node_modules/")) return undefined
    const module = /\/effect-4\/dist\/(\w+)\.d\.ts$/.exec(source.fileName)?.[1]
    if (module) imports.add(`import type * as ${module} from "effect-4/${module}"`)
    else if (!program.isSourceFileDefaultLibrary(source) && !source.fileName.includes("/@types/node/"))
      throw new Error(`${at} shows ${type.symbol.name}, from ${source.fileName}. Declare it in the adapter.`)
    const count = type.objectFlags & ObjectFlags.Reference ? (type.target.typeParameters?.length ?? 0) : 0
    // The other arguments of these are defaults, which differ between versions of TypeScript.
    const wanted = /^(?:Uint8Array|Float32Array)$/.test(type.symbol.name)
      ? 0
      : Math.min(count, /Iterable$/.test(type.symbol.name) ? 1 : count)
    const args = wanted === 0 ? [] : checker.getTypeArguments(type).slice(0, wanted)
    return `${module ? `${module}.` : ""}${type.symbol.name}${wanted ? `<${args.map((each) => write(each, at)).join(", ")}>` : ""}`
  }

  const spell = (type, at) => {
    if (type.isUnion()) return type.flags & TypeFlags.Boolean ? "boolean" : union(type, at)
    if (!(type.flags & (TypeFlags.Object | TypeFlags.Intersection))) return checker.typeToString(type)
    if (checker.isTupleType(type)) throw new Error(`${at} is a tuple. Declare it in the adapter.`)
    const [called] = type.getCallSignatures()
    return foreign(type, at) ?? (called ? signature(called, at) : object(type, at))
  }

  const write = (type, at) => names.get(type) ?? spell(type, at)

  const statements = exported.map(({ name, symbol, type }) => {
    const text = spell(type, name)
    const isInterface = !type.isUnion() && text.startsWith("{")
    return `${docOf(symbol)}export ${isInterface ? `interface ${name}` : `type ${name} =`} ${text}`
  })
  const text = [...imports, ...statements].join("\n")
  return ts.createPrinter().printFile(ts.createSourceFile("data.d.ts", text, ts.ScriptTarget.Latest, true))
}
