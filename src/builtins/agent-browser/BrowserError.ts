import * as Data from "effect/Data"

/** Why a page was not read. */
export class BrowserError extends Data.TaggedError("BrowserError")<{
  readonly reason:
    | "InvalidUrl"
    | "InvalidOffset"
    | "NotAllowed"
    | "Unreachable"
    | "TooManyRedirects"
    | "HttpStatus"
    | "Unsupported"
    | "TooLarge"
    | "TimedOut"
    | "MissingPackage"
    | "OutOfMemory"
    | "Crashed"
  readonly message: string
}> {}
