import * as Schema from "effect/Schema"

/** Why a PDF was not read. */
export class PdfError extends Schema.TaggedError<PdfError>()("PdfError", {
  reason: Schema.Literal(
    "InvalidSource",
    "NotAllowed",
    "Unreadable",
    "TooLarge",
    "NotPdf",
    "Encrypted",
    "Damaged",
    "ImageOnly",
    "InvalidPages",
    "TimedOut",
    "MissingPackage",
    "OutOfMemory",
    "Crashed"
  ),
  message: Schema.String
}) {}
