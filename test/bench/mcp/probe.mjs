// Loaded into a server, to tell its parent the processor time used since it last asked, and what it holds.
let since = process.cpuUsage()
process.on("message", async () => {
  const { user, system } = process.cpuUsage(since)
  // Finalizers run between collections, and release more.
  for (let pass = 0; pass < 2; pass++) {
    globalThis.gc()
    await new Promise((resolve) => setTimeout(resolve, 30))
  }
  since = process.cpuUsage()
  process.send({ ...process.memoryUsage(), processorMs: (user + system) / 1000 })
})
process.once("disconnect", () => process.exit())
