import * as Schema from "effect/Schema"

const Diagnostic = Schema.Struct({
  severity: Schema.Literal("error", "warning"),
  code: Schema.String,
  message: Schema.String,
  path: Schema.optionalWith(Schema.String, { exact: true }),
  line: Schema.optionalWith(Schema.Number, { exact: true })
})

const SHOWN = 3

/** Some skill is invalid or out of reach. Nothing was published, since the site would have lost that skill. */
export class BuildRefused extends Schema.TaggedError<BuildRefused>()("BuildRefused", {
  /** Every cause, each naming its skill or file. */
  diagnostics: Schema.Array(Diagnostic)
}) {
  override get message(): string {
    const causes = this.diagnostics.slice(0, SHOWN).map(({ path, message }) => (path ? `${path}: ${message}` : message))
    const more = this.diagnostics.length > SHOWN ? [`There are ${this.diagnostics.length - SHOWN} more.`] : []
    return ["Nothing was built.", ...causes, ...more].join(" ")
  }
}

/** The site's folder cannot be written. Whichever index is there has all its files. */
export class SiteWriteFailed extends Schema.TaggedError<SiteWriteFailed>()("SiteWriteFailed", {
  folder: Schema.String,
  reason: Schema.String
}) {
  override get message(): string {
    return `Cannot write the site to ${this.folder}: ${this.reason}.`
  }
}
