// Prints each property that the configuration classes on the class path take, under its name and its older ones.
import io.airlift.configuration.Config;
import io.airlift.configuration.LegacyConfig;
import java.io.File;
import java.util.List;
import java.util.jar.JarFile;

public class ListProperties {
  public static void main(String[] arguments) throws Exception {
    for (String path : System.getProperty("java.class.path").split(File.pathSeparator)) {
      try (JarFile jar = new JarFile(path)) {
        jar.stream()
            .map(entry -> entry.getName().replace('/', '.'))
            .filter(name -> name.matches("io\\.(trino|airlift)\\..*Config\\.class"))
            .forEach(name -> print(name.substring(0, name.lastIndexOf('.'))));
      }
    }
  }

  static void print(String name) {
    try {
      for (var method : Class.forName(name, false, ClassLoader.getSystemClassLoader()).getMethods()) {
        var current = method.getAnnotation(Config.class);
        var older = method.getAnnotation(LegacyConfig.class);
        if (current != null) System.out.println(current.value());
        if (older != null) List.of(older.value()).forEach(System.out::println);
      }
    } catch (ClassNotFoundException | NoClassDefFoundError error) {
      // It belongs to an optional library that the server does not ship.
    }
  }
}
