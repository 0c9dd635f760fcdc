package scaffold

import (
	"bytes"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// A stack is a framework or language with the usual way to run it. Its exported fields fill the template.
type stack struct {
	name, title, sdk string
	signs            []sign

	Setup, Start, Webhook string
	Env                   map[string]string
}

// A sign is a file in the project's folder, and a text that it holds.
type sign struct{ pattern, text string }

func (s sign) in(project fs.FS) bool {
	names, _ := fs.Glob(project, s.pattern) // the patterns are well formed
	return slices.ContainsFunc(names, func(name string) bool {
		text, err := fs.ReadFile(project, name)
		return err == nil && bytes.Contains(bytes.ToLower(text), []byte(s.text))
	})
}

// stacks has Node last, since projects in every language keep a package.json for their assets.
var stacks = []stack{
	{
		name: "rails", title: "Rails", sdk: "ruby", signs: []sign{{"Gemfile", "rails"}},
		Setup: "bin/rails db:migrate", Start: "bin/rails server -b 127.0.0.1 -p $PORT -P tmp/pids/tillproof-$PORT.pid",
	},
	{
		name: "ruby", title: "Ruby", sdk: "ruby", signs: []sign{{"Gemfile", ""}},
		Start: "bundle exec rackup -o 127.0.0.1 -p $PORT",
	},
	{
		name: "django", title: "Django", sdk: "python", signs: []sign{{"manage.py", ""}},
		Setup: "python manage.py migrate", Start: "python manage.py runserver --noreload 127.0.0.1:$PORT",
	},
	{
		name: "fastapi", title: "FastAPI", sdk: "python", signs: pythonSigns("fastapi"),
		Start: "uvicorn main:app --port $PORT",
	},
	{
		name: "flask", title: "Flask", sdk: "python", signs: pythonSigns("flask"),
		Start: "flask run --no-reload --port $PORT",
	},
	{name: "python", title: "Python", sdk: "python", signs: pythonSigns(""), Start: "python app.py"},
	{
		name: "laravel", title: "Laravel", sdk: "php", signs: []sign{{"artisan", ""}},
		Setup: "php artisan migrate --force", Start: "php artisan serve --no-reload --port $PORT",
		Env: map[string]string{
			"DB_CONNECTION": "pgsql", "DB_URL": "${DATABASE_URL}",
			"STRIPE_SECRET": "${STRIPE_SECRET_KEY}", "PHP_CLI_SERVER_WORKERS": "4",
		},
	},
	{
		name: "php", title: "PHP", sdk: "php", signs: []sign{{"composer.json", ""}},
		Start: "php -S 127.0.0.1:$PORT -t public", Env: map[string]string{"PHP_CLI_SERVER_WORKERS": "4"},
	},
	{
		name: "go", title: "Go", sdk: "go", signs: []sign{{"go.mod", ""}},
		Setup: "go build -o bin/app .", Start: "bin/app",
	},
	{
		name: "maven", title: "Java with Maven", sdk: "java", signs: []sign{{"pom.xml", ""}},
		Setup: "mvn -q -DskipTests package", Start: "java -jar target/*.jar", Env: springEnv,
	},
	{
		name: "gradle", title: "Java with Gradle", sdk: "java", signs: []sign{{"build.gradle*", ""}},
		Setup: "./gradlew bootJar", Start: "java -jar build/libs/*.jar", Env: springEnv,
	},
	{
		name: "dotnet", title: ".NET", sdk: "dotnet", signs: []sign{{"*.csproj", ""}, {"*.sln*", ""}},
		Setup: "dotnet build", Start: "dotnet run --no-build --urls http://127.0.0.1:$PORT",
		Env: map[string]string{
			"ConnectionStrings__Default": "Host=${PGHOST};Port=${PGPORT};Database=${PGDATABASE};Username=${PGUSER};Password=${PGPASSWORD}",
		},
	},
	{
		name: "nextjs", title: "Next.js", sdk: "node", signs: []sign{{"package.json", `"next":`}},
		Setup: "npm run build", Start: "npx next start -H 127.0.0.1 -p $PORT",
	},
	{name: "node", title: "Node", sdk: "node", signs: []sign{{"package.json", ""}}, Start: "npm start"},
}

var springEnv = map[string]string{
	"SERVER_PORT":                "${PORT}",
	"SPRING_DATASOURCE_URL":      "jdbc:postgresql://${PGHOST}:${PGPORT}/${PGDATABASE}",
	"SPRING_DATASOURCE_USERNAME": "${PGUSER}",
	"SPRING_DATASOURCE_PASSWORD": "${PGPASSWORD}",
}

func pythonSigns(text string) []sign {
	return []sign{{"requirements*.txt", text}, {"pyproject.toml", text}, {"Pipfile", text}}
}

// migrators are the schema tools that do not come with a framework.
var migrators = []struct {
	sdk     string
	sign    sign
	command string
}{
	{"node", sign{"prisma/migrations/*.toml", ""}, "npx prisma migrate deploy"},
	{"node", sign{"prisma/schema.prisma", ""}, "npx prisma db push"},
	{"node", sign{"drizzle.config.*", ""}, "npx drizzle-kit push"},
	{"node", sign{"knexfile.*", ""}, "npx knex migrate:latest"},
	{"node", sign{"package.json", `"migrate":`}, "npm run migrate"},
	{"python", sign{"alembic.ini", ""}, "alembic upgrade head"},
}

// Stacks names the stacks that Init knows.
func Stacks() (names []string) {
	for _, s := range stacks {
		names = append(names, s.name)
	}
	return slices.Sorted(slices.Values(names))
}

func chooseStack(project fs.FS, name string) (stack, error) {
	i := slices.IndexFunc(stacks, func(s stack) bool {
		if name != "" {
			return strings.EqualFold(name, s.name)
		}
		return slices.ContainsFunc(s.signs, func(s sign) bool { return s.in(project) })
	})
	switch {
	case i < 0 && name != "":
		return stack{}, fmt.Errorf("unknown stack %q; choose from %s", name, strings.Join(Stacks(), ", "))
	case i < 0:
		return stack{title: "an app whose stack was not recognised", Start: "./start"}, nil
	}
	s := stacks[i]
	for _, m := range migrators {
		if m.sdk == s.sdk && m.sign.in(project) {
			s.Setup = strings.TrimSuffix(m.command+" && "+s.Setup, " && ")
			break
		}
	}
	return s, nil
}
