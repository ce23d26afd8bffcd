import { readdirSync, readFileSync } from "node:fs"
import ts from "typescript"
import { expect, it } from "vitest"

/** Each call of Diagnostic.ts's `error` or `warning` in a file, under whatever name it was imported. */
const callsIn = (file: string) => {
  const source = ts.createSourceFile(file, readFileSync(`src/${file}`, "utf8"), ts.ScriptTarget.Latest)
  const severities = new Map(
    source.statements
      .filter((node) => ts.isImportDeclaration(node) && node.moduleSpecifier.text.endsWith("/Diagnostic.js"))
      .flatMap(({ importClause }) => importClause.namedBindings.elements)
      .map(({ name, propertyName = name }) => [name.text, propertyName.text])
      .filter(([, imported]) => imported === "error" || imported === "warning")
  )
  const calls = []
  const visit = (node: ts.Node) => {
    const severity = ts.isCallExpression(node) && severities.get(node.expression.text)
    if (severity) calls.push({ file, severity, code: ts.isStringLiteral(node.arguments[0]) && node.arguments[0].text })
    ts.forEachChild(node, visit)
  }
  if (severities.size > 0) visit(source)
  return calls
}

const calls = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".ts"))
  .flatMap(callsIn)

const rows = Array.from(
  readFileSync("docs/diagnostics.md", "utf8").matchAll(/^\| `([a-z\d-]+)` +\| (error|warning) +\| \S.* \| \S.* \|$/gm),
  ([, code, severity]) => `${code} (${severity})`
)

const used = new Set(calls.map(({ code, severity }) => `${code} (${severity})`))

it("makes every diagnostic with a literal code", () => {
  expect(used).toContain("shadowed (warning)")
  expect(calls.filter(({ code }) => !code)).toEqual([])
})

it("has a row in docs/diagnostics.md for every code, with its cause and cure", () => {
  expect([...used].filter((code) => !rows.includes(code))).toEqual([])
})

it("has no stale or repeated row", () => {
  expect(rows.filter((code, index) => !used.has(code) || rows.indexOf(code) !== index)).toEqual([])
})
