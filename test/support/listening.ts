import type { ChildProcess } from "node:child_process"

/** The address that a server's process announces, by default as `serve` does. */
export const announcedUrl = (child: ChildProcess, pattern = /Serving MCP at (\S+)\n/, stream = child.stderr) =>
  new Promise<string>((resolve, reject) => {
    let said = ""
    stream.on("data", (chunk) => {
      said += chunk
      const [, url] = pattern.exec(said) ?? []
      if (url !== undefined) resolve(url)
    })
    child.once("exit", () => reject(new Error(`The server ended: ${said}`)))
  })
