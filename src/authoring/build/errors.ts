import * as Data from "effect/Data"
import type { Diagnostic } from "../../skill/Diagnostic.js"

const SHOWN = 3

/** Some skill is invalid or out of reach. Nothing was published, since the site would have lost that skill. */
export class BuildRefused extends Data.TaggedError("BuildRefused")<{
  /** Every cause, each naming its skill or file. */
  readonly diagnostics: ReadonlyArray<Diagnostic>
}> {
  override get message(): string {
    const causes = this.diagnostics.slice(0, SHOWN).map(({ path, message }) => (path ? `${path}: ${message}` : message))
    const more = this.diagnostics.length > SHOWN ? [`There are ${this.diagnostics.length - SHOWN} more.`] : []
    return ["Nothing was built.", ...causes, ...more].join(" ")
  }
}

/** The site's folder cannot be written. Whichever index is there has all its files. */
export class SiteWriteFailed extends Data.TaggedError("SiteWriteFailed")<{
  readonly folder: string
  readonly reason: string
}> {
  override get message(): string {
    return `Cannot write the site to ${this.folder}: ${this.reason}.`
  }
}
