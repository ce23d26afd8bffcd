/** All of a stream's bytes, or nothing if they pass the cap, in which case the stream is closed there. */
export const readCapped = async (
  stream: AsyncIterable<Uint8Array>,
  maxBytes: number
): Promise<Uint8Array | undefined> => {
  const chunks: Array<Uint8Array> = []
  let size = 0
  for await (const chunk of stream) {
    size += chunk.length
    if (size > maxBytes) return undefined
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}
