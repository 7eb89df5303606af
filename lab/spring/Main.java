import java.util.Map;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.tool.annotation.Tool;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;

/** Runs the scenario that its argument names. The properties serve Spring AI 1 and 2. */
@EnableAutoConfiguration
public class Main {
  // Each has a class of its own, since reflection lists the methods of one class in any order.
  public static class Weather {
    @Tool(description = "Gives the weather.")
    public String weather(String city) { return "It is mild and dry. ".repeat(20); }
  }

  public static class Hotels {
    @Tool(description = "Lists hotels.")
    public String hotels(String city) { return "A hotel by the sea has rooms. ".repeat(60); }
  }

  public static class Flights {
    @Tool(description = "Lists flights.")
    public String flights(String city) { return "A flight leaves at noon. ".repeat(35); }
  }

  public static void main(String[] args) throws InterruptedException {
    String openai = System.getenv("OPENAI_BASE_URL"), traces = System.getenv("OTEL_EXPORTER_OTLP_ENDPOINT") + "/v1/traces";
    boolean first = Main.class.getResource("/org/springframework/ai/openai/api/OpenAiApi.class") != null;
    var app = new SpringApplicationBuilder(Main.class).web(WebApplicationType.NONE).properties(Map.ofEntries(
        Map.entry("spring.ai.model.chat", args[0].startsWith("claude") ? "anthropic" : "openai"),
        Map.entry("spring.ai.openai.api-key", "unused"),
        Map.entry("spring.ai.openai.base-url", first ? openai.replaceFirst("/v1$", "") : openai),
        Map.entry("spring.ai.openai.chat.options.model", "gpt-5-mini"),
        Map.entry("spring.ai.openai.chat.options.stream-usage", first),
        Map.entry("spring.ai.anthropic.api-key", "unused"),
        Map.entry("spring.ai.anthropic.base-url", System.getenv("ANTHROPIC_BASE_URL")),
        Map.entry("spring.ai.anthropic.chat.options.model", "claude-haiku-4-5"),
        Map.entry("management.tracing.sampling.probability", 1),
        Map.entry(first ? "management.otlp.tracing.endpoint" : "management.opentelemetry.tracing.export.otlp.endpoint", traces)));
    try (var context = app.run()) {
      var request = context.getBean(ChatClient.Builder.class).build()
          .prompt("Look up the weather and the hotels in Lima at once, then the flights.")
          .tools(new Weather(), new Hotels(), new Flights());
      if (args[0].equals("stream")) {
        request.stream().content().blockLast();
        Thread.sleep(500); // its spans end after the last chunk
      } else {
        request.call().content();
      }
    }
    System.exit(0); // the HTTP clients leave threads behind
  }
}
