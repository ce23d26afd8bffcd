import { StringDecoder } from "node:string_decoder"

/** Keeps the start and the end of a stream, where a command says what it does and how it failed. */
export class CappedOutput {
  private readonly head: Array<Buffer> = []
  private tail: Array<Buffer> = []
  private tailBytes = 0
  private total = 0
  private readonly half: number

  constructor(maxBytes: number) {
    this.half = Math.floor(maxBytes / 2)
  }

  get truncated(): boolean {
    return this.total > 2 * this.half
  }

  add(chunk: Buffer): void {
    const room = Math.max(0, this.half - this.total)
    this.total += chunk.length
    if (room > 0) this.head.push(chunk.subarray(0, room))
    const rest = chunk.subarray(room)
    this.tail.push(rest)
    this.tailBytes += rest.length
    if (this.tailBytes <= 2 * this.half) return
    this.tail = [Buffer.concat(this.tail).subarray(-this.half)]
    this.tailBytes = this.half
  }

  text(): string {
    if (!this.truncated) return Buffer.concat([...this.head, ...this.tail]).toString()
    // Each side drops the character that the cut split.
    const start = new StringDecoder().write(Buffer.concat(this.head))
    const end = Buffer.concat(this.tail)
      .subarray(-this.half)
      .toString()
      .replace(/^\uFFFD{1,3}/, "")
    return `${start}\n[… ${this.total - 2 * this.half} bytes left out …]\n${end}`
  }
}
