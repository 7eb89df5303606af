// Asks each provider's own client twice, once as a stream. It has no tracing.
const { Anthropic } = require("@anthropic-ai/sdk");
const { GoogleGenAI } = require("@google/genai");
const { Ollama } = require("ollama");
const { OpenAI } = require("openai");

const prompt = process.argv[2];
const messages = [{ role: "user", content: prompt }];

async function joined(stream, textOf) {
  let text = "";
  for await (const chunk of await stream) text += textOf(chunk) ?? "";
  return text;
}

async function main() {
  const gpt = new OpenAI();
  console.log((await gpt.responses.create({ model: "gpt-5", input: prompt })).output_text);
  const stream = gpt.chat.completions.create({ model: "gpt-5", messages, stream: true, stream_options: { include_usage: true } });
  console.log(await joined(stream, (chunk) => chunk.choices[0]?.delta.content));

  const claude = new Anthropic();
  const request = { model: "claude-sonnet-4-6", max_tokens: 500, messages };
  console.log((await claude.messages.create(request)).content[0].text);
  console.log(await claude.messages.stream(request).finalText());

  const gemini = new GoogleGenAI({}).models;
  const question = { model: "gemini-2.5-flash", contents: prompt };
  console.log((await gemini.generateContent(question)).text);
  console.log(await joined(gemini.generateContentStream(question), (chunk) => chunk.text));

  // This client alone reads no variable by itself.
  const llama = new Ollama({ host: process.env.OLLAMA_HOST });
  console.log((await llama.chat({ model: "llama3.2", messages })).message.content);
  console.log(await joined(llama.chat({ model: "llama3.2", messages, stream: true }), (chunk) => chunk.message.content));
}

main();
