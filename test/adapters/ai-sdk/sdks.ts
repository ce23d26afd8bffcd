import * as six from "ai"
import * as sixTest from "ai/test"
import * as seven from "ai-7"
import * as sevenTest from "ai-7/test"
import { vi } from "vitest"
import * as underSix from "../../../src/adapters/ai-sdk/index.js"

// The query makes a second copy of the adapter, whose `ai` is version 7.
vi.doMock("ai", () => seven)
const underSeven = {
  ...(await import("../../../src/adapters/ai-sdk/index.js?ai=7")),
  ...(await import("../../../src/adapters/ai-sdk/models.js?ai=7"))
}
vi.doUnmock("ai")

export const sdk6 = { ...six, ...underSix, version: 6, Mock: sixTest.MockLanguageModelV3, system: "system" }
export const sdk7 = { ...seven, ...underSeven, version: 7, Mock: sevenTest.MockLanguageModelV4, system: "instructions" }
