import * as Data from "effect/Data"

/** Why a PDF was not read. */
export class PdfError extends Data.TaggedError("PdfError")<{
  readonly reason:
    | "InvalidSource"
    | "NotAllowed"
    | "Unreadable"
    | "TooLarge"
    | "NotPdf"
    | "Encrypted"
    | "Damaged"
    | "ImageOnly"
    | "InvalidPages"
    | "TimedOut"
    | "MissingPackage"
    | "OutOfMemory"
    | "Crashed"
  readonly message: string
}> {}
