import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.ClassVisitor;
import org.apache.xbean.asm9.MethodVisitor;
import org.apache.xbean.asm9.Opcodes;
import org.apache.xbean.asm9.Type;

/**
 * {@code java -cp SPARK:JAR Links.java JAR OPTIONAL}: has the JVM resolve each class, field and
 * method that the connector uses, which it otherwise does only when the code runs. It prints what
 * is broken, and then how many classes it checked. The regular expression OPTIONAL finds the
 * classes that need not link.
 */
public final class Links extends MethodVisitor {
  private static final ClassLoader LOADER = ClassLoader.getSystemClassLoader();
  private static final Pattern CONNECTOR = Pattern.compile("(io/orcsieve/spark|org)/.*\\.class");
  private static final Set<String> BROKEN = new TreeSet<>();

  private final Class<?> user;
  private final Lookup lookup;
  private final Pattern optional;
  private final Set<String> seen = new HashSet<>();

  /** The name and descriptor of the method that is being visited. */
  private String method;

  private interface Link {
    void resolve() throws ReflectiveOperationException, IOException;
  }

  private Links(Class<?> user, Pattern optional) throws IllegalAccessException {
    super(Opcodes.ASM9);
    this.user = user;
    this.lookup = MethodHandles.privateLookupIn(user, MethodHandles.lookup());
    this.optional = optional;
  }

  public static void main(String[] arguments) throws IOException {
    Pattern optional = Pattern.compile(arguments[1]);
    int classes = 0;
    try (ZipFile jar = new ZipFile(arguments[0])) {
      for (ZipEntry entry : Collections.list(jar.entries())) {
        String name = entry.getName();
        if (CONNECTOR.matcher(name).matches() && !optional.matcher(name).find()) {
          attempt(name, () -> check(new ClassReader(jar.getInputStream(entry)), optional));
          classes++;
        }
      }
    }
    BROKEN.forEach(System.out::println);
    System.out.println(classes + " classes");
  }

  private static void attempt(String what, Link link) {
    try {
      link.resolve();
    } catch (ReflectiveOperationException
        | IOException
        | TypeNotPresentException
        | LinkageError failure) {
      BROKEN.add(what + ": " + failure);
    }
  }

  private static void check(ClassReader code, Pattern optional)
      throws ReflectiveOperationException {
    Class<?> user = load(code.getClassName());
    // To list the methods, the JVM also verifies the class.
    for (Method method : user.getMethods()) {
      if (Modifier.isAbstract(method.getModifiers()) && !Modifier.isAbstract(user.getModifiers())) {
        BROKEN.add(user.getName() + " lacks " + method);
      }
    }
    Links links = new Links(user, optional);
    ClassVisitor methods =
        new ClassVisitor(Opcodes.ASM9) {
          @Override
          public MethodVisitor visitMethod(
              int access, String name, String type, String generic, String[] thrown) {
            links.method = name + type;
            return links;
          }
        };
    code.accept(methods, ClassReader.SKIP_DEBUG | ClassReader.SKIP_FRAMES);
  }

  private static Class<?> load(String name) throws ClassNotFoundException {
    return Class.forName(name.replace('/', '.'), false, LOADER);
  }

  /** The JDK's own classes are left out, since it refuses a look-up of some of their methods. */
  private void use(String owner, String member, Link link) {
    String used = owner + " " + member;
    if (!owner.startsWith("java/") && !optional.matcher(used).find() && seen.add(used)) {
      attempt(user.getName() + " uses " + used, link);
    }
  }

  @Override
  public void visitTypeInsn(int opcode, String type) {
    use(type, "", () -> lookup.accessClass(load(type)));
  }

  @Override
  public void visitLdcInsn(Object constant) {
    if (constant instanceof Type type) {
      visitTypeInsn(Opcodes.LDC, type.getInternalName());
    }
  }

  @Override
  public void visitFieldInsn(int opcode, String owner, String name, String descriptor) {
    use(
        owner,
        name,
        () -> {
          Class<?> type =
              MethodType.fromMethodDescriptorString("()" + descriptor, LOADER).returnType();
          if (opcode == Opcodes.GETSTATIC || opcode == Opcodes.PUTSTATIC) {
            lookup.findStaticGetter(load(owner), name, type);
          } else {
            lookup.findGetter(load(owner), name, type);
          }
        });
  }

  @Override
  public void visitMethodInsn(
      int opcode, String owner, String name, String descriptor, boolean isInterface) {
    // Scala repeats an interface's default methods. A Spark that lacks one never calls the copy.
    if (opcode == Opcodes.INVOKESPECIAL && isInterface && method.equals(name + descriptor)) {
      return;
    }
    use(
        owner,
        name + descriptor,
        () -> {
          Class<?> target = load(owner);
          MethodType type = MethodType.fromMethodDescriptorString(descriptor, LOADER);
          if (target.isInterface() != isInterface) {
            throw new IncompatibleClassChangeError("a class and an interface have changed places");
          } else if (name.equals("<init>") && target == user.getSuperclass()) {
            // A subclass may call a protected one, which a look-up refuses.
            target.getDeclaredConstructor(type.parameterArray());
          } else if (name.equals("<init>")) {
            lookup.findConstructor(target, type);
          } else if (opcode == Opcodes.INVOKESTATIC) {
            lookup.findStatic(target, name, type);
          } else {
            lookup.findVirtual(target, name, type);
          }
        });
  }
}
