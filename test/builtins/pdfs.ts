import { createHash } from "node:crypto"
import { deflateSync } from "node:zlib"

const stream = (content: string, entries = "") =>
  `<< ${entries} /Length ${content.length} >>\nstream\n${content}\nendstream`

/** A page's content that shows these lines. */
export const lines = (...texts: Array<string>) =>
  `BT /F 10 Tf 12 TL 40 750 Td ${texts.map((text) => `(${text}) Tj T*`).join(" ")} ET`

/** A page's content that is one picture. */
export const picture = "500 0 0 700 40 40 cm /Picture Do"

const md5 = (text: string) => createHash("md5").update(text, "latin1").digest().toString("latin1")
const hex = (text: string) => `<${Buffer.from(text, "latin1").toString("hex")}>`
const PADDING = Buffer.from("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a", "hex").toString(
  "latin1"
)
const pad = (password: string) => (password + PADDING).slice(0, 32)

const rc4 = (key: string, text: string) => {
  const box = Buffer.from(Array.from({ length: 256 }, (_, index) => index))
  let j = 0
  const mix = (i: number, extra: number) => {
    const value = box.readUint8(i)
    j = (j + value + extra) % 256
    box[i] = box.readUint8(j)
    box[j] = value
    return box.readUint8((value + box.readUint8(i)) % 256)
  }
  for (let i = 0; i < 256; i++) mix(i, key.charCodeAt(i % key.length))
  j = 0
  return text.replace(/./gs, (byte, index) => String.fromCharCode(byte.charCodeAt(0) ^ mix((index + 1) % 256, 0)))
}

/** The standard security handler at revision 2. */
const encryption = (password: string) => {
  const owner = rc4(md5(pad("owner")).slice(0, 5), pad(password))
  const key = md5(`${pad(password)}${owner}\xfc\xff\xff\xffid`).slice(0, 5)
  return {
    trailer: `/ID [(id) (id)] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O ${hex(owner)} /U ${hex(rc4(key, PADDING))} >>`,
    seal: (object: number, text: string) => rc4(md5(`${key}${String.fromCharCode(object)}\0\0\0\0`).slice(0, 10), text)
  }
}

/** A PDF with one page for each content. `/Form9` draws a billion times. */
export const makePdf = (contents: Array<string>, { info = "", password = undefined as string | undefined } = {}) => {
  const lock = password === undefined ? undefined : encryption(password)
  const forms = Array.from({ length: 10 }, (_, depth) =>
    stream(depth === 0 ? lines("x") : `/Form${depth - 1} Do `.repeat(10), "/Subtype /Form /BBox [0 0 612 792]")
  )
  const pageAt = (index: number) => 6 + forms.length + index * 2
  const formNames = forms.map((_, depth) => `/Form${depth} ${6 + depth} 0 R`).join(" ")
  const resources = `<< /Font << /F 3 0 R >> /XObject << /Picture 4 0 R ${formNames} >> >>`
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Count ${contents.length} /Kids [${contents.map((_, index) => `${pageAt(index)} 0 R`).join(" ")}] >>`,
    "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    stream("\x00\xff\xff\x00", "/Subtype /Image /Width 2 /Height 2 /ColorSpace /DeviceGray /BitsPerComponent 8"),
    `<< ${info} >>`,
    ...forms,
    ...contents.flatMap((content, index) => {
      const packed = deflateSync(Buffer.from(content, "latin1")).toString("latin1")
      return [
        `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources ${resources} /Contents ${pageAt(index) + 1} 0 R >>`,
        stream(lock?.seal(pageAt(index) + 1, packed) ?? packed, "/Filter /FlateDecode")
      ]
    })
  ]
  let file = "%PDF-1.4\n"
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`
  for (const [index, object] of objects.entries()) {
    table += `${String(file.length).padStart(10, "0")} 00000 n \n`
    file += `${index + 1} 0 obj\n${object}\nendobj\n`
  }
  const trailer = `<< /Size ${objects.length + 1} /Root 1 0 R /Info 5 0 R ${lock?.trailer ?? ""} >>`
  return Buffer.from(`${file}${table}trailer\n${trailer}\nstartxref\n${file.length}\n%%EOF\n`, "latin1")
}
