import * as Schema from "effect/Schema"

/** Why a page was not read. */
export class BrowserError extends Schema.TaggedError<BrowserError>()("BrowserError", {
  reason: Schema.Literal(
    "InvalidUrl",
    "InvalidOffset",
    "NotAllowed",
    "Unreachable",
    "TooManyRedirects",
    "HttpStatus",
    "Unsupported",
    "TooLarge",
    "TimedOut",
    "MissingPackage",
    "OutOfMemory",
    "Crashed"
  ),
  message: Schema.String
}) {}
