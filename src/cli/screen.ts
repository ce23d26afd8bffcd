const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 } as const

export type Style = keyof typeof STYLES

/** What a stream can show. */
export interface Screen {
  /** `Infinity` for a pipe or a file, where nothing is cut or wrapped. */
  readonly columns: number
  /** Styles text that is safe already. It changes nothing where colour is off. */
  readonly paint: (style: Style, text: string) => string
}

export const screenOf = (stream: "stdout" | "stderr"): Screen => {
  const { isTTY, columns } = process[stream]
  const hasColour = isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb"
  return {
    columns: isTTY ? columns || 80 : Number.POSITIVE_INFINITY,
    paint: (style, text) => (hasColour ? `\u001B[${STYLES[style]}m${text}\u001B[0m` : text)
  }
}
