import com.google.gson.*;
import freemarker.cache.StringTemplateLoader;
import freemarker.template.*;
import java.io.*;
import java.nio.file.*;
import java.util.*;

/** Rewrites the named files of cases with what Apache FreeMarker makes of each. */
public class Record {
    static final Gson JSON = new GsonBuilder().disableHtmlEscaping().serializeNulls()
        .setObjectToNumberStrategy(ToNumberPolicy.BIG_DECIMAL).create();

    public static void main(String[] names) throws IOException {
        for (String name : names) {
            List<String> lines = Files.readAllLines(Path.of(name));
            lines.replaceAll(line -> JSON.toJson(answered(JSON.fromJson(line, JsonObject.class))));
            Files.write(Path.of(name), lines);
        }
    }

    static JsonObject answered(JsonObject question) {
        question.keySet().removeAll(Set.of("want", "error"));
        StringWriter output = new StringWriter();
        try {
            engineFor(question.getAsJsonObject("files"), question.getAsJsonObject("settings"))
                .getTemplate(question.get("main").getAsString())
                .process(JSON.fromJson(question.get("params"), Object.class), output);
            question.addProperty("want", output.toString());
        } catch (IOException | TemplateException refusal) {
            question.addProperty("error", true);
        }
        return question;
    }

    static Configuration engineFor(JsonObject files, JsonObject settings) throws TemplateException {
        StringTemplateLoader root = new StringTemplateLoader();
        for (String name : files.keySet()) {
            root.putTemplate(name, files.get(name).getAsString());
        }
        Configuration engine = new Configuration(Configuration.VERSION_2_3_31);
        engine.setTemplateLoader(root);
        for (String setting : List.of(
                "locale=en_US", "time_zone=UTC", "default_encoding=UTF-8", "output_encoding=UTF-8",
                "template_exception_handler=rethrow", "log_template_exceptions=false",
                "wrap_unchecked_exceptions=true", "new_builtin_class_resolver=allows_nothing")) {
            engine.setSetting(setting.split("=")[0], setting.split("=")[1]);
        }
        for (String name : settings == null ? Set.<String>of() : settings.keySet()) {
            engine.setSetting(name, settings.get(name).getAsString());
        }
        return engine;
    }
}
