import { gzipSync } from "node:zlib"
import { zipSync } from "fflate"
import { packTar } from "modern-tar"

export type Item = [name: string, content: string | Uint8Array | { link: string } | { hard: string }, mode?: number]

export const own: Item = ["SKILL.md", "---\nname: tides\ndescription: About tides.\n---\nBody.\n"]

export const tarOf = (items: ReadonlyArray<Item>) =>
  packTar(
    items.map(([name, content, mode]) => {
      if (typeof content === "string" || content instanceof Uint8Array)
        return { header: { name, mode, size: Buffer.byteLength(content) }, body: content }
      const type = "link" in content ? "symlink" : "link"
      return { header: { name, size: 0, type, linkname: content.link ?? content.hard } }
    })
  )

export const tarGzOf = async (items: ReadonlyArray<Item>) => gzipSync(await tarOf(items))

export const zipOf = async (items: ReadonlyArray<Item>) =>
  Buffer.from(
    zipSync(
      Object.fromEntries(
        items.map(([name, content, mode = 0o644]) => {
          const attrs = ((content.link === undefined || typeof content === "string" ? 0o100000 : 0o120000) | mode) << 16
          const bytes = Buffer.from(typeof content.link === "string" ? content.link : content)
          return [name, [bytes, { os: 3, attrs }]]
        })
      )
    )
  )

export const formats = [
  ["tar.gz", tarGzOf],
  ["zip", zipOf]
] as const
