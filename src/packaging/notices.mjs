/**
 * The licences of the packages in a bundle.
 * @module
 */
import { readdirSync, readFileSync } from "node:fs"

const noticeOf = (folder) => {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"))
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|notice)/i.test(file))
    .map((file) => readFileSync(`${folder}/${file}`, "utf8"))
  // A few packages keep their licence at the end of the README.
  const inReadme = () => /^#+ licen[cs]e[\s\S]*/im.exec(readFileSync(`${folder}/README.md`, "utf8"))?.[0] ?? ""
  return `${name} ${version} (${license})\n\n${(texts.length > 0 ? texts.join("\n") : inReadme()).trim()}\n`
}

/** The text of `LICENSES.txt`, from esbuild's metafile. */
export const noticesOf = (metafile, heading) => {
  const bundled = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs))
  const folders = new Set(bundled.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []))
  return [`${heading}\n`, ...[...folders].sort().map(noticeOf)].join(`\n${"-".repeat(80)}\n\n`)
}
