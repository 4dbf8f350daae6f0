/*
 * Lets a test under wine run the cross compiler. It is built as cc.exe and c++.exe, with TOOL naming the script to run.
 * Wine's pipes are not the system's, so the compiler's messages pass through a file.
 */

#include <direct.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

/* The drive Z: is the system's root, and C: is in wine's folder. */
static char *native(char *path) {
  if (!_strnicmp(path, "Z:", 2)) path += 2;
  if (!_strnicmp(path, "C:", 2)) {
    char *whole = malloc(strlen(DRIVE_C) + strlen(path));
    path = strcat(strcpy(whole, DRIVE_C), path + 2);
  }
  for (char *separator = path; (separator = strchr(separator, '\\'));) *separator = '/';
  return path;
}

int main(int count, char **given) {
  int(WINAPI * spawn)(char **, int) = (void *)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp");
  char log[MAX_PATH], *words[count + 7];
  snprintf(log, sizeof log, TOOL ".%lu.log", GetCurrentProcessId());
  char *start[] = {"/bin/sh", "-c", "cd \"$0\" && log=$1 && shift && \"$@\" >\"$log\" 2>&1", native(_getcwd(NULL, 0)), log, TOOL};
  memcpy(words, start, sizeof start);
  for (int index = 1; index < count; index++) words[5 + index] = native(given[index]);
  words[5 + count] = NULL;
  int status = spawn(words, 1);

  char path[MAX_PATH + 2];
  snprintf(path, sizeof path, "Z:%s", log);
  FILE *messages = fopen(path, "r");
  if (!messages) return perror(path), 1;
  for (int byte; (byte = getc(messages)) != EOF;) putc(byte, stderr);
  fclose(messages);
  remove(path);
  return status != 0;
}
