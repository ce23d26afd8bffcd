import type { Statement } from "./Database.js"

/**
 * libsql builds these in. They read and write the host's files, run SQL from a string or take a pointer, even on a
 * read-only connection. SQLite keeps them out of views and triggers, so a statement must spell one out to use it.
 * The whole text is searched, so that no quoting can hide one.
 */
const OUTSIDE_THE_DATABASE = /\b(?:readfile|writefile|fsdir|sha3_query|fts3_tokenizer|load_extension)\b/i

// A doubled quote reads as two tokens side by side, which changes nothing here.
const TOKEN =
  /--[^\n]*|\/\*[\s\S]*?(?:\*\/|$)|'[^']*'?|"[^"]*"?|`[^`]*`?|\[[^\]]*\]?|\?\d*|[:@#]?[\w$\u0080-\ufefe\uff00-\uffff]+|\S/g

const tokensOf = (sql: string): Array<string> =>
  (sql.toLowerCase().match(TOKEN) ?? []).filter((token) => !/^(?:--|\/\*)/.test(token))

/** The index of the semicolon that ends the first statement. A trigger's body has semicolons of its own. */
const endOfFirst = (tokens: ReadonlyArray<string>): number =>
  /^create (?:temp |temporary )?trigger\b/.test(tokens.slice(0, 3).join(" "))
    ? tokens.findIndex((token, at) => token === ";" && tokens[at - 1] === "end" && tokens[at - 2] === ";")
    : tokens.indexOf(";")

/** Why a statement must not go to libsql, which would drop a second one and bind NULL for a missing value. */
export const problemWithStatement = ({ sql, params }: Statement): string | undefined => {
  const outside = OUTSIDE_THE_DATABASE.exec(sql)?.[0]
  if (outside) return `"${outside}" reaches outside the database. If you mean the word as text, pass it in params.`
  const tokens = tokensOf(sql)
  if (tokens.every((token) => token === ";")) return "it is empty."
  const end = endOfFirst(tokens)
  if (end >= 0 && tokens.slice(end).some((token) => token !== ";")) return "send one statement in each call."
  if (tokens[0] === "attach" || (tokens[0] === "vacuum" && tokens.includes("into")))
    return "ATTACH and VACUUM INTO reach outside the database."
  if (tokens.some((token) => /^[$:@#]/.test(token))) return "write placeholders as ? or ?1, ?2 in SQLite."
  const wanted = tokens
    .filter((token) => token.startsWith("?"))
    .reduce((highest, token) => (token === "?" ? highest + 1 : Math.max(highest, Number(token.slice(1)))), 0)
  return wanted === params.length ? undefined : `it has ${wanted} placeholders, and params has ${params.length} values.`
}
