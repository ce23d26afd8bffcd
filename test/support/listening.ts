import type { ChildProcess } from "node:child_process"

/** The address that a server's process announces on stderr. */
export const announcedUrl = (child: ChildProcess) =>
  new Promise<string>((resolve, reject) => {
    let said = ""
    child.stderr.on("data", (chunk) => {
      said += chunk
      const [, url] = /Serving MCP at (\S+)\n/.exec(said) ?? []
      if (url !== undefined) resolve(url)
    })
    child.once("exit", () => reject(new Error(`The server ended: ${said}`)))
  })
