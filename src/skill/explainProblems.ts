const MAX_PROBLEMS = 5
const MAX_LENGTH = 300

/** A schema's first few complaints on one line, each with the place that it is about. */
export const explainProblems = (
  problems: ReadonlyArray<{ readonly path: ReadonlyArray<PropertyKey>; readonly message: string }>
): string =>
  problems
    .slice(0, MAX_PROBLEMS)
    .map(({ path, message }) =>
      (path.length === 0 ? message : `${path.map(String).join(".")}: ${message}`).slice(0, MAX_LENGTH)
    )
    .join("; ")
