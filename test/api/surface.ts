import { readFileSync } from "node:fs"
import { resolve } from "node:path"
import ts from "typescript"

const printer = ts.createPrinter({ removeComments: true })

const statementOf = (node: ts.Node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node)

/** The compiler orders inferred members and unions by what it happened to check first, so they are sorted. */
const sorting: ts.TransformerFactory<ts.Node> = (context) => (root) => {
  const sorted = <T extends ts.Node>(nodes: ReadonlyArray<T>) => {
    const keyOf = (node: T) => printer.printNode(ts.EmitHint.Unspecified, node, root.getSourceFile())
    return nodes.toSorted((left, right) => (keyOf(left) < keyOf(right) ? -1 : 1))
  }
  const visit = (node: ts.Node): ts.Node => {
    const done = ts.visitEachChild(node, visit, context)
    if (ts.isTypeLiteralNode(done)) return ts.factory.createTypeLiteralNode(sorted(done.members))
    return ts.isUnionTypeNode(done) ? ts.factory.createUnionTypeNode(sorted(done.types)) : done
  }
  return visit(root)
}

const textOf = (node: ts.Node) =>
  printer
    .printNode(ts.EmitHint.Unspecified, ts.transform(node, [sorting]).transformed[0], node.getSourceFile())
    .replace(/^(export )?(declare )?/, "")
    .replace(/import\("[^"]*"\)\./g, "")
    .replace(/^(?: {4})+/gm, (indent) => " ".repeat(indent.length / 2))

/** Every public name of the built package in this folder, with the declarations that it reaches. */
export const readSurface = (folder = ".") => {
  const manifest = JSON.parse(readFileSync(resolve(folder, "package.json"), "utf8"))
  const entryPoints = Object.entries<string>(manifest.exports)
    .filter(([, target]) => target.endsWith(".js"))
    .map(([subpath, target]) => ({
      name: `${manifest.name}${subpath.slice(1)}`,
      file: resolve(folder, target.replace(/\.js$/, ".d.ts"))
    }))
  const dist = resolve(folder, "dist").replaceAll("\\", "/")
  const isOurs = (node: ts.Node) => node.getSourceFile().fileName.startsWith(dist)
  const options = {
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ESNext,
    skipLibCheck: true,
    types: ["node"]
  }
  const program = ts.createProgram(
    entryPoints.map(({ file }) => file),
    options
  )
  const checker = program.getTypeChecker()
  const target = (symbol: ts.Symbol) =>
    symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol
  const statementsOf = (symbol: ts.Symbol) =>
    (target(symbol).declarations ?? [])
      .map(statementOf)
      .filter((node) => node.parent && ts.isSourceFile(node.parent) && isOurs(node))

  const exportsOf = (
    module: ts.Symbol,
    prefix: string
  ): Array<{ name: string; nodes: Array<ts.Node>; isDocumented: boolean; hasExample: boolean }> =>
    checker
      .getExportsOfModule(module)
      .sort((left, right) => (left.name < right.name ? -1 : 1))
      .flatMap((symbol) =>
        target(symbol).declarations?.some(ts.isSourceFile)
          ? exportsOf(target(symbol), `${prefix}${symbol.name}.`)
          : [
              {
                name: prefix + symbol.name,
                nodes: statementsOf(symbol),
                isDocumented: target(symbol).getDocumentationComment(checker).length > 0,
                hasExample: target(symbol)
                  .getJsDocTags(checker)
                  .some(({ name }) => name === "example")
              }
            ]
      )

  const subpaths = entryPoints.map(({ name, file }) => {
    const source = program.getSourceFile(file)
    const module = source && checker.getSymbolAtLocation(source)
    if (module === undefined) throw new Error(`${name} has no declarations at ${file}`)
    return { name, exports: exportsOf(module, "") }
  })

  const named = new Set(subpaths.flatMap(({ exports }) => exports.flatMap(({ nodes }) => nodes)))
  const reached = new Set(named)
  const anyTypes: Array<string> = []
  for (const statement of reached) {
    const visit = (node: ts.Node) => {
      if (node.kind === ts.SyntaxKind.AnyKeyword) anyTypes.push(textOf(statement).slice(0, 80))
      const symbol = ts.isIdentifier(node) ? checker.getSymbolAtLocation(node) : undefined
      for (const next of symbol ? statementsOf(symbol) : []) reached.add(next)
      node.forEachChild(visit)
    }
    visit(statement)
  }

  const sections = subpaths.map(
    ({ name, exports }) =>
      `# ${name}\n\n${exports.map((each) => [`// ${each.name}`, ...each.nodes.map(textOf)].join("\n")).join("\n\n")}`
  )
  const unnamed = [...reached].filter((node) => !named.has(node)).map(textOf)
  return {
    report: `${[...sections, `# Reached through the above, and not exported\n\n${unnamed.sort().join("\n\n")}`].join("\n\n")}\n`,
    undocumented: subpaths.flatMap(({ name, exports }) =>
      exports.filter((each) => !each.isDocumented).map((each) => `${name}: ${each.name}`)
    ),
    names: subpaths.flatMap(({ name, exports }) => exports.map((each) => `${name} ${each.name}`)),
    withoutExample: subpaths
      .filter(({ exports }) => !exports.some(({ hasExample }) => hasExample))
      .map(({ name }) => name),
    anyTypes,
    files: program.getSourceFiles().map(({ fileName }) => fileName)
  }
}
