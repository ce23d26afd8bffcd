import { execFileSync } from "node:child_process"
import { once } from "node:events"
import { createServer, type ServerResponse } from "node:http"
import { buffer } from "node:stream/consumers"
import { gunzipSync } from "node:zlib"
import { Effect } from "effect"
import { onTestFinished } from "vitest"

/** Git's smart HTTP protocol for one repository, on loopback. A test can demand a login, or stall a pack half-way. */
export const gitServer = (folder: string) =>
  Effect.promise(async () => {
    const state = {
      login: undefined as string | undefined,
      redirect: undefined as string | undefined,
      stalls: false,
      stalled: [] as Array<ServerResponse>,
      logins: [] as Array<string>,
      packs: 0,
      /** Called as each git command makes contact. */
      onGreeting: () => {}
    }
    const server = createServer(async (request, response) => {
      const body = await buffer(request)
      const login = Buffer.from(request.headers.authorization?.slice(6) ?? "", "base64").toString()
      if (login) state.logins.push(login)
      if (state.redirect) return response.writeHead(302, { location: state.redirect + request.url }).end()
      if (state.login !== undefined && login !== state.login)
        return response
          .writeHead(401, { "www-authenticate": "Basic", "content-type": "text/plain" })
          .end(login && `Not ${login}`)
      const isGreeting = request.method === "GET"
      if (isGreeting) state.onGreeting()
      const answer = execFileSync(
        "git",
        ["upload-pack", "--stateless-rpc", ...(isGreeting ? ["--advertise-refs"] : []), folder],
        {
          input: request.headers["content-encoding"] === "gzip" ? gunzipSync(body) : body,
          env: { PATH: process.env.PATH, GIT_PROTOCOL: "version=2" }
        }
      )
      response.writeHead(200, {
        "content-type": `application/x-git-upload-pack-${isGreeting ? "advertisement" : "result"}`
      })
      const isPack = answer.includes("packfile\n")
      if (isPack) state.packs++
      if (!isPack || !state.stalls) return response.end(answer)
      response.write(answer.subarray(0, answer.length / 2), () => state.stalled.push(response))
    })
    await once(server.listen(0, "127.0.0.1"), "listening")
    onTestFinished(() => void server.close().closeAllConnections())
    const host = `127.0.0.1:${server.address().port}`
    return {
      state,
      origin: `http://${host}`,
      url: (login = "") => `http://${login && `${login}@`}${host}/team/skills.git`
    }
  })
